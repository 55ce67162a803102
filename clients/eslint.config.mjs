import js from "@eslint/js";

const node = ["AbortController", "console", "process", "setTimeout"];

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(node.map((name) => [name, "readonly"])) } },
  { rules: { "no-unused-vars": ["error", { ignoreUsingDeclarations: true }] } },
];
