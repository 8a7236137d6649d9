"""Tailrace beside PostgreSQL's own logical replication. Run it with scripts/bench."""
