"""Sets a job's JSON report beside the model's truth."""

LATENESS = {
    None: None,
    "host": ("always", "host_code"),
    "longer_batch": ("always", "host_code"),
    "kernels": ("always", "slower_kernels"),
    "moving": ("moving", "host_code"),
    "link": ("slow_link", "link"),
}
TOLERANCE = 0.01  # of the window


def gains_by_site(entries, sites, field="job_gain_ns"):
    """A site is a Python function, or else a range."""
    gains = {}
    for entry in entries:
        names = {entry["function"], entry.get("range"), entry.get("name")} & set(sites)
        if names:
            gains[names.pop()] = entry[field]
    return gains


def gains_of(document, truth):
    """By name: what the report says, and the least and the most that is true."""
    job = document["job"]
    pairs = {
        "window": (job["window_ns"], [truth["window_ns"]] * 2),
        "joint gain": (job["joint_gain_ns"], truth["joint_gain_ns"]),
    }
    for key, kind in ("findings", "waits"), ("host_sites", "host_sites"):
        said = gains_by_site(document[key], truth[kind])
        pairs.update({site: (said.get(site), gain) for site, gain in truth[kind].items()})
    if job["lateness"] and truth["fault"]:
        pairs["keeping pace"] = job["lateness"][0]["gain_ns"], truth["gain_without_fault_ns"]
    return pairs


def errors_of(document, truth):
    """By name, as shares of the window. A gain that is not given counts as 0."""
    return {
        name: max(least - (said or 0), (said or 0) - most, 0) / truth["window_ns"]
        for name, (said, (least, most)) in gains_of(document, truth).items()
    }


def straggler_of(document):
    return (document["straggler"] or {}).get("rank")
