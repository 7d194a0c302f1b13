"""Work that is not live, as RQ jobs: recordings, training, re-scoring and webhooks."""
