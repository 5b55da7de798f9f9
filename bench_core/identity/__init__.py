"""Decides whether something that was computed earlier may be used again.

There is one rule: a stored value is reused only if a fresh computation would give it. Where the
harness cannot tell, it computes again. Two things uphold that rule.

- A *key* holds what is known before the work starts: code, parameters, data and seed. `targets`
  turns what a user names into a `sources.SourceBundle`, with the help of `syntax`, `libraries` and
  `objects`. `keys` adds the harness's own code. `loader` and `resident` then run exactly that code.
- The *inputs* are what the work was seen to look at: files, folders, environment variables and
  libraries. `watcher` receives Python's audit events and those of `probes`. `interpreter` and
  `callers` decide which of them matter, and `recording` collects these. Later, `inputs` tells
  whether they have changed.

`reuse` applies both to the caches, and the planner applies them to stored results.
"""
