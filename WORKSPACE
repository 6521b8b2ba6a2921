workspace(name = "tarry")

load("//third_party:repositories.bzl", "tarry_repositories")

tarry_repositories()
