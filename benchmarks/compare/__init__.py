"""Pagebell and its peers on one loopback site. `docs/performance.md` gives the method and the figures."""
