"""From findings to incidents: blame, changed edges, recovery and wording."""
