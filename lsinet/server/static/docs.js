// The OpenAPI description as a page.

import { $, fill, h } from "./dom.js";

const { paths, components } = await (await fetch("openapi.json")).json();
const resolved = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").pop()] : schema);

function typeOf(schema) {
  const { anyOf, enum: values, type, items, default: usual } = resolved(schema);
  const name = values?.join(" | ") ?? anyOf?.map(typeOf).join(" or ") ?? (items ? `list of ${typeOf(items)}` : type);
  return ["number", "boolean"].includes(typeof usual) ? `${name} (${usual})` : name;
}

/** A row for each field, those of nested objects included. */
function rows(schema, place, prefix = "") {
  const { items, anyOf, properties = {} } = resolved(schema);
  if (items || anyOf) return rows(items ?? anyOf[0], place, prefix + (items ? "[]" : ""));
  return Object.entries(properties).flatMap(([key, own]) => {
    const name = prefix ? `${prefix}.${key}` : key;
    return [[name, place, typeOf(own), own.description], ...rows(own, place, name)];
  });
}

function section(path, method, { description, parameters = [], requestBody, responses }) {
  const fields = [
    ...parameters.map((one) => [one.name, one.in, typeOf(one.schema), one.description]),
    ...Object.entries(requestBody?.content ?? {})
      .flatMap(([type, { schema }]) => rows(schema, type.endsWith("json") ? "JSON body" : "form")),
    ...rows(responses[200]?.content["application/json"].schema ?? {}, "answer"),
  ];
  const line = (tag) => (cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell?.replaceAll("`", ""))));
  return h(
    "section.card", {},
    h("h3", {}, `${method.toUpperCase()} ${path}`),
    h("p", {}, description.replaceAll("`", "")),
    fields.length > 0 && h("table", {}, line("th")(["Field", "In", "Type", "Meaning"]), fields.map(line("td"))),
  );
}

const calls = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map((one) => [path, ...one]));
fill($("calls"), [...Map.groupBy(calls, (one) => one[2].tags[0])].map(([tag, own]) => [
  h("h2", {}, tag), own.map((one) => section(...one)),
]));
