// Checks the exchanges that the fake GitHub recorded against GitHub's own OpenAPI description.
// Requests must be valid in full. The fake's replies leave out fields that the action never reads,
// so for them `required` is waived: each field that they do hold must be documented, with its type.
// Usage: node check.cjs EXCHANGES.jsonl

const fs = require("node:fs");
const Ajv = require("ajv");
const description = require("@octokit/openapi/generated/api.github.com.json");

const FEWEST_OPERATIONS = 15;
const ajv = new Ajv({ strict: false, validateFormats: false });

function resolved(node) {
  return node?.$ref ? node.$ref.split("/").slice(1).reduce((parent, key) => parent[key], description) : node;
}

// The schema as far down as `value` goes, with unknown fields refused.
function tailored(node, value, isReply) {
  const { properties, items, oneOf, anyOf, allOf, nullable, required, ...schema } = resolved(node);
  delete schema.discriminator;
  if (value === null && nullable) return {};
  if (required && !isReply) schema.required = required;
  if (properties && value && typeof value === "object") {
    const known = Object.keys(value).filter((key) => properties[key]);
    schema.properties = Object.fromEntries(known.map((key) => [key, tailored(properties[key], value[key], isReply)]));
    schema.additionalProperties ??= false;
  }
  if (items && Array.isArray(value) && value.length) schema.items = value.map((item) => tailored(items, item, isReply));
  if (oneOf ?? anyOf) schema.anyOf = (oneOf ?? anyOf).map((choice) => tailored(choice, value, isReply));
  if (allOf) schema.allOf = allOf.map((part) => tailored(part, value, isReply));
  return schema;
}

function invalid(content, value, isReply) {
  const schema = content?.["application/json"]?.schema;
  if (!schema) return value === null ? null : "has a body, where none is documented";
  return ajv.validate(tailored(schema, value, isReply), value) ? null : ajv.errorsText();
}

const routes = Object.keys(description.paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((route) => [route, new RegExp(`^${route.replace("{path}", ".+").replace(/\{[^}]+\}/g, "[^/]+")}$`)]);
const problems = new Set();
const operations = new Set();

for (const line of new Set(fs.readFileSync(process.argv[2], "utf8").trim().split("\n"))) {
  const { method, path, query, body, status, reply } = JSON.parse(line);
  const [route] = routes.find(([route, pattern]) => pattern.test(path) && description.paths[route][method.toLowerCase()]) ?? [];
  const note = (problem) => problem && problems.add(`${method} ${route ?? path}: ${problem}`);
  if (!route) {
    note("is not in the description");
    continue;
  }
  const operation = description.paths[route][method.toLowerCase()];
  operations.add(operation.operationId);
  const parameters = (operation.parameters ?? []).map((parameter) => resolved(parameter).name);
  Object.keys(query).forEach((name) => note(!parameters.includes(name) && `has no parameter ${name}`));
  note(invalid(operation.requestBody?.content, body, false));
  if (status >= 400) continue;
  const response = resolved(operation.responses[status]);
  note(response ? reply !== null && invalid(response.content, reply, true) : `never answers ${status}`);
}

if (operations.size < FEWEST_OPERATIONS) problems.add(`only ${operations.size} operations were recorded`);
console.log([`Checked: ${[...operations].sort().join(", ")}`, ...problems].join("\n"));
process.exitCode = problems.size ? 1 : 0;
