"""The project folder, and the manifests of its versions."""
