"""The commit, branch and run of a CI job. These are the only variables that are read, since others hold secrets."""

from collections.abc import Mapping


def ci_tags(variables: Mapping[str, str]) -> dict[str, str]:
    if variables.get("GITHUB_ACTIONS") == "true":
        tags = _github(variables)
    elif variables.get("GITLAB_CI") == "true":
        names = {"commit": "CI_COMMIT_SHA", "branch": "CI_COMMIT_REF_NAME", "run": "CI_JOB_URL"}
        tags = {tag: variables.get(name, "") for tag, name in names.items()}
    else:
        return {}
    return {tag: value for tag, value in tags.items() if value}


def _github(variables: Mapping[str, str]) -> dict[str, str]:
    site, repository, run, attempt = (
        variables.get(f"GITHUB_{name}", "") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID", "RUN_ATTEMPT")
    )
    again = f"/attempts/{attempt}" if attempt not in ("", "1") else ""
    return {
        "commit": variables.get("GITHUB_SHA", ""),
        # For a pull request, the second is "12/merge".
        "branch": variables.get("GITHUB_HEAD_REF") or variables.get("GITHUB_REF_NAME", ""),
        "run": f"{site}/{repository}/actions/runs/{run}{again}" if site and repository and run else "",
        "repository": repository,
    }
