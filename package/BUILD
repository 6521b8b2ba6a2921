# What tools/install copies: the shared library, its headers, the command, and
# the files through which CMake and pkg-config find them.

exports_files([
    "build_extension",
    "wheel_hook.py",
])

cc_binary(
    name = "libtarry.so.0",
    additional_linker_inputs = ["exports.map"],
    linkopts = [
        "-Wl,-soname,libtarry.so.0",
        "-Wl,--version-script=$(location exports.map)",
        "-Wl,-z,defs",
        # Its threads and its handlers for fork must outlive a dlclose.
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        "//frontend:tarry",
        "//frontend/c",
    ],
)

genrule(
    name = "tree",
    srcs = [
        "tarry-config.cmake",
        "tarry-config-version.cmake",
        "tarry.pc",
        ":libtarry.so.0",
        "//:LICENSE",
        "//frontend:header_files",
        "//frontend/cli:tarry",
        "//ir:header_files",
    ],
    outs = ["tarry.tar"],
    cmd = """
        tree=$$(mktemp -d)
        put() { install -D -m $$1 -t "$$tree/$$2" "$${@:3}"; }
        put 755 bin --strip $(location //frontend/cli:tarry)
        put 644 include/tarry $(locations //frontend:header_files) $(locations //ir:header_files)
        put 755 lib --strip $(location :libtarry.so.0)
        put 644 lib/cmake/tarry $(location tarry-config.cmake) $(location tarry-config-version.cmake)
        put 644 lib/pkgconfig $(location tarry.pc)
        put 644 share/doc/tarry $(location //:LICENSE)
        ln -s libtarry.so.0 "$$tree/lib/libtarry.so"
        tar -C "$$tree" -cf $@ bin include lib share
        rm -r "$$tree"
    """,
    visibility = ["//tests:__subpackages__"],
)
