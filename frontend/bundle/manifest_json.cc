// The manifest; see frontend/bundle/format.h.

#include <algorithm>

#include "frontend/bundle/format.h"
#include "frontend/bundle/json.h"
#include "tarry/version.h"

namespace tarry::frontend::bundle {
namespace {

Json TargetJson(const Manifest::Target& target) {
  const auto helper = [](const Manifest::Helper& x) -> Json {
    return {x.text.low, x.text.high, x.kernel};
  };
  return {{"name", target.name},
          {"arch", target.arch},
          {"processors", target.processors},
          {"helpers", ToList(target.helpers, helper)}};
}

Manifest::Target TargetOf(const Json& json) {
  return {json.at("name"), json.at("arch"), json.at("processors"),
          FromList(json.at("helpers"), [](const Json& x) {
            return Manifest::Helper{{x.at(0), x.at(1)}, x.at(2)};
          })};
}

Json FunctionJson(const Manifest::Function& function) {
  const auto parameter = [](const BundleParameter& x) -> Json {
    return {{"name", x.name}, {"type", x.type}};
  };
  const auto axis = [](const VariableAxis& x) -> Json {
    return {{"name", x.name},
            {"least", x.least},
            {"most", x.most},
            {"step", x.step}};
  };
  const auto page = [](const Manifest::Page& x) -> Json {
    return {x.first_variant, x.entry};
  };
  return {{"name", function.name},
          {"parameters", ToList(function.signature.parameters(), parameter)},
          {"axes", ToList(function.signature.axes(), axis)},
          {"results", function.results},
          {"pages", ToList(function.pages, page)}};
}

Manifest::Function FunctionOf(const Json& json) {
  const auto parameter = [](const Json& x) {
    return BundleParameter{x.at("name"), x.at("type")};
  };
  const auto axis = [](const Json& x) {
    return VariableAxis{x.at("name"), x.at("least"), x.at("most"),
                        x.at("step")};
  };
  Manifest::Function function = {
      json.at("name"),
      Signature(FromList(json.at("parameters"), parameter),
                FromList(json.at("axes"), axis)),
      json.at("results"), FromList(json.at("pages"), [](const Json& x) {
        return Manifest::Page{x.at(0), x.at(1)};
      })};
  Require(!function.pages.empty() && function.pages[0].first_variant == 0 &&
              std::ranges::is_sorted(function.pages, {},
                                     &Manifest::Page::first_variant),
          "a page");
  return function;
}

}  // namespace

std::string Encode(const Manifest& manifest) {
  return Json{{"format", kFormat},
              {"written_by", "tarry " TARRY_VERSION},
              {"targets", ToList(manifest.targets, TargetJson)},
              {"functions", ToList(manifest.functions, FunctionJson)}}
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

int64_t FormatOf(std::string_view manifest) {
  return Json::parse(manifest).at("format");
}

Manifest DecodeManifest(std::string_view text) {
  const Json json = Json::parse(text);
  return {FromList(json.at("targets"), TargetOf),
          FromList(json.at("functions"), FunctionOf)};
}

}  // namespace tarry::frontend::bundle
