"""Times ndforge beside its peers. Run it with `./dev bench [FILTER...]`."""
