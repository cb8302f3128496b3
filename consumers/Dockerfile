FROM python:3.13-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY streamcredal /src/streamcredal
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && useradd --create-home --uid 10001 streamcredal

USER 10001
WORKDIR /home/streamcredal
COPY consumers/*.py consumers/*.toml ./
# The kernels are compiled now, so that no worker waits for them. The cohort is there to replay.
RUN streamcredal compile && streamcredal demo --write cohort.csv

CMD ["python", "patients.py", "patients.toml"]
