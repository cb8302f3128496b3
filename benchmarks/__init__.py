"""Speed beside the peers, as ratios within one run. All the data here is synthetic."""
