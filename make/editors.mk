.PHONY: vsix

vsix: ## package the VS Code extension as editors/vscode/bundlegen.vsix
	@command -v npm >/dev/null || make/need-packages npm
	cd editors/vscode && npm install --no-audit --no-fund --silent && npm run --silent package
