// Starts `keyplan lsp`, which does all the work.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const FILES = "**/*.{yaml,yml,lua,rs,ts,tsx,mts,cts,js,jsx,mjs,cjs,py}";

exports.activate = async (context) => {
  const command = workspace.getConfiguration("keyplan").get("command");
  const documentSelector = [{ scheme: "file", pattern: FILES }];
  const client = new LanguageClient("keyplan", { command, args: ["lsp"] }, { documentSelector });
  context.subscriptions.push(client);
  await client.start();
};
