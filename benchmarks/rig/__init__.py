"""What the full-size benchmarks share: a generated campaign, servers, peers and a load client."""
