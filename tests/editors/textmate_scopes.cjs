// node textmate_scopes.cjs NODE_MODULES GRAMMAR < text
// Prints the innermost scope of each character of each line, by VS Code's own tokenizer.
const { readFileSync } = require("node:fs");

const [modules, grammarFile] = process.argv.slice(2);
const oniguruma = require(`${modules}/vscode-oniguruma`);
const textmate = require(`${modules}/vscode-textmate`);

async function main() {
  await oniguruma.loadWASM(readFileSync(`${modules}/vscode-oniguruma/release/onig.wasm`));
  const registry = new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar: async () => null });
  const grammar = await registry.addGrammar(JSON.parse(readFileSync(grammarFile, "utf8")));
  let state = textmate.INITIAL;
  const scopes = readFileSync(0, "utf8").split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return [...line].map((_, column) => tokens.find((token) => column < token.endIndex).scopes.at(-1));
  });
  console.log(JSON.stringify(scopes));
}

main();
