"""Embeds a text file in a C++ library."""

_HEADER = """#pragma once

#include <string_view>

namespace {namespace} {{
extern const std::string_view {symbol};
}}
"""

# Every byte is written as an escape, so no text can end the literal early.
_SOURCE_COMMAND = r"""{{
  echo '#include "{header}"'
  echo 'static constexpr char kBytes[] = ""'
  od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/'
  echo ';'
  echo 'constinit const std::string_view {namespace}::{symbol}(kBytes, sizeof kBytes - 1);'
}} > $@"""

def embed_text(name, src, namespace, symbol, **kwargs):
    """Makes a cc_library that holds the text of a file.

    Its header, `<package>/<name>.h`, declares `extern const std::string_view
    <symbol>`. A zero byte follows the text.

    Args:
      name: The library's name.
      src: The file to embed.
      namespace: The C++ namespace of the symbol, such as "tarry::codegen".
      symbol: The name of the variable.
      **kwargs: Passed on to cc_library.
    """
    names = {"namespace": namespace, "symbol": symbol}
    native.genrule(
        name = name + "_header",
        outs = [name + ".h"],
        cmd = "printf '%s' > $@" % _HEADER.format(**names),
    )
    native.genrule(
        name = name + "_source",
        srcs = [src],
        outs = [name + ".cc"],
        cmd = _SOURCE_COMMAND.format(
            header = "%s/%s.h" % (native.package_name(), name),
            **names
        ),
    )
    native.cc_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        **kwargs
    )
