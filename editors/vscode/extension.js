// Starts `bundlegen lsp`. All features are the server's.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
let restarts = Promise.resolve();

async function stop() {
  if (client?.isRunning()) await client.stop();
}

async function start() {
  await stop();
  if (!vscode.workspace.isTrusted) return;
  const settings = vscode.workspace.getConfiguration("bundlegen");
  const command = settings.get("path");
  client = new LanguageClient(
    "bundlegen",
    { command, args: ["lsp"] },
    {
      documentSelector: [
        { scheme: "untitled", language: "edl" },
        ...["edl", "c", "cpp"].map((language) => ({ scheme: "file", language })),
      ],
      initializationOptions: JSON.parse(JSON.stringify(settings)),
    },
  );
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `Cannot run "${command} lsp". Install bundlegen and pygls, or set bundlegen.path.`,
    );
  }
}

exports.activate = (context) => {
  const restart = () => (restarts = restarts.catch(() => {}).then(start));
  context.subscriptions.push(
    vscode.commands.registerCommand("bundlegen.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("bundlegen")) restart();
    }),
  );
  return restart();
};

exports.deactivate = stop;
