FROM python:3.13-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY streamcredal /src/streamcredal
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && useradd --create-home --uid 10001 streamcredal

USER 10001
WORKDIR /home/streamcredal
COPY consumers/*.py consumers/*.toml ./
# The synthetic cohort to replay. Running it compiles the kernels, so that workers start quickly.
RUN streamcredal demo --write cohort.csv && streamcredal run cohort.csv --target diagnosis --json

CMD ["python", "patients.py", "patients.toml"]
