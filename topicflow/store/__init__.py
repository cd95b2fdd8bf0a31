"""The project folder, with its versions and manifests; `check` and repair; approvals; and migration."""
