"""Precompiles a header for g++."""

def _impl(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    ctx.actions.symlink(output = header, target_file = ctx.file.src)
    includes = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )
    outputs = [header]

    # Bazel does not recognise a g++ whose name starts with its target.
    if toolchain.compiler != "clang":
        features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
        outputs.append(ctx.actions.declare_file(header.basename + ".gch"))
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = (
                ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts +
                ["-x", "c++-header"]
            ),
            system_include_directories = includes.system_includes,
            source_file = header.path,
            output_file = outputs[1].path,
            use_pic = True,
        )
        ctx.actions.run(
            executable = toolchain.compiler_executable,
            arguments = cc_common.get_memory_inefficient_command_line(
                feature_configuration = features,
                action_name = "c++-compile",
                variables = variables,
            ),
            inputs = depset([header], transitive = [includes.headers]),
            outputs = outputs[1:],
            mnemonic = "CppPrecompile",
            use_default_shell_env = True,
        )
    return CcInfo(
        compilation_context = cc_common.create_compilation_context(headers = depset(outputs)),
    )

precompiled_header = rule(
    doc = """Gives its users `<name>.h`, a copy of `src` to name in `-include`.

    With g++ the compiled form lies beside it. A compile whose flags differ from
    these reads the text instead.""",
    implementation = _impl,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".h"], mandatory = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
