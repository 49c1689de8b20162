import js from "@eslint/js";
import globals from "globals";

// The scripts are classic ones that share a scope. Each names what it takes from the others in a
// `global` comment, and what it offers in an `exported` one.
const rules = { eqeqeq: "error", "no-var": "error", "prefer-const": "error" };
const noMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Titles and names are users' text: set textContent.",
}));

const logic = ["site_template/scripts/logic/**", "site_template/scripts/live/editing.js"];

export default [
  js.configs.recommended,
  {
    languageOptions: {
      sourceType: "script",
      parserOptions: { ecmaFeatures: { impliedStrict: true } },
    },
    rules: { ...rules, "no-restricted-properties": ["error", ...noMarkup] },
  },
  // Logic is given no `document` or `window`, which keeps it apart from the DOM.
  {
    files: logic,
    languageOptions: { globals: { URLSearchParams: "readonly", TextEncoder: "readonly" } },
  },
  {
    files: ["site_template/scripts/live/worker.js"],
    languageOptions: { globals: globals.worker },
  },
  {
    ignores: [...logic, "site_template/scripts/live/worker.js"],
    languageOptions: { globals: globals.browser },
    // The page's `find` hides the obsolete `window.find`.
    rules: { "no-redeclare": ["error", { builtinGlobals: false }] },
  },
];
