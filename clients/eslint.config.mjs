import js from "@eslint/js";

const node = ["AbortController", "clearTimeout", "console", "process", "setTimeout"];

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(node.map((name) => [name, "readonly"])) } },
];
