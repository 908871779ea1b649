"""How to run each app without a person, and what its model says to call each kind of tool."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

from tests.real_apps.laptop import until
from tests.real_apps.model import Call

INSTALLED = Path(__file__).parents[2] / ".tools/apps"
PACKAGES = INSTALLED / "node_modules"


class App:
    name: str
    """As `setup` knows it."""
    program: tuple
    settings: str
    """Its list of MCP servers, from the home folder."""
    may_use_munin: tuple = ()
    may_do_anything: tuple = ()
    may_run_hooks: tuple = ()
    resuming: tuple = ("--continue",)
    hears_warnings = True

    def __init__(self, laptop, model):
        self.laptop, self.model = laptop, model
        self.settings_file = laptop.home / self.settings
        self.settings_file.parent.mkdir(exist_ok=True)
        self.variables = self.prepare()

    async def run(self, *arguments):
        return await self.laptop.run(*self.program, *arguments, **self.variables)

    async def converse(self, prompt, calls, *options, answer="Done."):
        """Everything that the model was sent, as one text for each turn."""
        self.model.begin(calls, answer)
        try:
            await self.run(*self.asking(prompt, options))
        finally:
            self.laptop.write(self.laptop.folder / "turns.json", json.dumps(self.model.turns))
        assert not self.model.calls
        return [json.dumps(turn, ensure_ascii=False) for turn in self.model.turns]

    def asking(self, prompt, options):
        return "-p", prompt, *options

    def paste(self, settings):
        had = json.loads(self.settings_file.read_text()) if self.settings_file.exists() else {}
        self.settings_file.write_text(json.dumps(had | json.loads(settings)))

    async def add_address(self, url):
        await self.run("mcp", "add", "--transport", "http", "munin-memory", url)

    def terminal(self, *arguments):
        return self.laptop.terminal(*self.program, *arguments, **self.variables)

    @asynccontextmanager
    async def signing_in(self):
        """Has the app open the browser, and afterwards waits until it says that it is in."""
        async with self.terminal("mcp", "login", "munin-memory") as terminal:
            yield terminal
            await terminal.shows("Authenticated|Successfully logged in")

    def find_tools(self):
        """The calls by which a model learns of Munin's tools, where they are not just offered."""
        return []

    def call(self, tool, **arguments):
        return Call(self.tool_name(tool), arguments)

    def shell_in(self, folder, command):
        return self.shell(f"(cd {folder} && {command})")


class ClaudeCode(App):
    name = "claude-code"
    program = ("node", PACKAGES / "@anthropic-ai/claude-code/cli-wrapper.cjs")
    settings = ".claude.json"
    may_use_munin = ("--allowedTools", "mcp__munin-memory")
    may_do_anything = ("--allowedTools", "Bash,Monitor,Read,Write,Edit")

    def prepare(self):
        (self.laptop.home / ".claude").mkdir(exist_ok=True)
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def tool_name(self, tool):
        return f"mcp__munin-memory__{tool}"

    def create(self, file, text):
        return [Call("Write", {"file_path": str(file), "content": text})]

    def edit(self, file, old, new):
        path = {"file_path": str(file)}
        return [Call("Read", path), Call("Edit", {**path, "old_string": old, "new_string": new})]

    def shell(self, command):
        return [Call("Bash", {"command": command})]

    def shell_in(self, folder, command):
        watch = {
            "command": f"cd {folder} && {command}",
            "description": "Run it",
            "timeout_ms": 9000,
        }
        return [Call("ToolSearch", {"query": "select:Monitor"}), Call("Monitor", watch)]

    def delegate(self, task, calls):
        asked = {"description": "Help", "prompt": task, "run_in_background": False}
        return [Call("Agent", asked), *calls, None]


def _patch(heading, *lines):
    return "\n".join(["*** Begin Patch", f"*** {heading}", *lines, "*** End Patch\n"])


class Patching:
    """OpenAI's models change files by patches."""

    def create(self, file, text):
        return [self.apply(_patch(f"Add File: {file}", f"+{text}"))]

    def edit(self, file, old, new):
        return [self.apply(_patch(f"Update File: {file}", "@@", f"-{old}", f"+{new}"))]


class Codex(Patching, App):
    """Its model has one tool, which runs JavaScript that calls the others."""

    name = "codex"
    program = ("node", PACKAGES / "@openai/codex/bin/codex.js")
    settings = ".codex/config.toml"
    may_run_hooks = ("--dangerously-bypass-hook-trust",)  # for the user's visit to /hooks
    may_do_anything = (*may_run_hooks, "--sandbox", "danger-full-access")
    resuming = ("resume", "--last")

    def prepare(self):
        lines = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "[model_providers.scripted]",
            'name = "scripted"',
            f'base_url = "{self.model.url}/v1"',
            f'[projects."{self.laptop.project}"]',
            'trust_level = "trusted"',
        ]
        self.settings_file.write_text("\n".join(lines) + "\n")
        return {}

    def asking(self, prompt, options):
        return "exec", *options, prompt

    def paste(self, settings):
        self.settings_file.write_text(self.settings_file.read_text() + settings)

    async def add_address(self, url):
        """`codex mcp add` would begin to sign in."""
        approval = 'default_tools_approval_mode = "approve"'
        self.paste(f'[mcp_servers.munin-memory]\nurl = "{url}"\n{approval}\n')

    def tool_name(self, tool):
        return f"mcp__munin_memory__{tool}"

    def find_tools(self):
        ours = f"ALL_TOOLS.filter(tool => tool.name.startsWith('{self.tool_name('')}'))"
        return [Call("exec", f"text({ours}.map(tool => tool.name)); text({ours}[0])")]

    def _script(self, tool, arguments):
        return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))")

    def call(self, tool, **arguments):
        return self._script(self.tool_name(tool), arguments)

    def apply(self, patch):
        return self._script("apply_patch", patch)

    def shell(self, command):
        return [self._script("exec_command", {"cmd": command})]

    def shell_in(self, folder, command):
        return [self._script("exec_command", {"cmd": command, "workdir": folder})]

    def delegate(self, task, calls):
        """Its subagents run beside the conversation, so one script cannot play both."""
        return calls


class Gemini(App):
    name = "gemini"
    program = ("node", PACKAGES / "@google/gemini-cli/bundle/gemini.js")
    settings = ".gemini/settings.json"
    may_use_munin = may_do_anything = ("--approval-mode", "yolo")
    resuming = ("--resume", "latest")
    hears_warnings = False

    def prepare(self):
        settings = {
            "model": {"name": "gemini-2.5-pro"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.settings_file.write_text(json.dumps(settings))
        trusted = {str(self.laptop.project): "TRUST_FOLDER"}
        self.settings_file.with_name("trustedFolders.json").write_text(json.dumps(trusted))
        return {"GEMINI_API_KEY": "none", "GOOGLE_GEMINI_BASE_URL": self.model.url}

    @asynccontextmanager
    async def signing_in(self):
        async with self.terminal("-i", "/mcp auth munin-memory") as terminal:
            await terminal.shows("Do you want to continue")
            terminal.type("\r")
            yield terminal
            await terminal.shows("Successfully authenticated")

    def tool_name(self, tool):
        return f"mcp_munin-memory_{tool}"

    def create(self, file, text):
        return [Call("write_file", {"file_path": str(file), "content": text})]

    def edit(self, file, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Change the line"}
        return [Call("replace", {"file_path": str(file), **change})]

    def shell(self, command):
        return [Call("run_shell_command", {"command": command})]

    def shell_in(self, folder, command):
        return [Call("run_shell_command", {"command": command, "dir_path": folder})]

    def delegate(self, task, calls):
        end = Call("complete_task", {"result": {"response": "Done."}})
        return [Call("invoke_agent", {"agent_name": "generalist", "prompt": task}), *calls, end]


class Copilot(App):
    name = "copilot"
    program = ("node", PACKAGES / "@github/copilot/npm-loader.js")
    settings = ".copilot/mcp-config.json"
    may_use_munin = ("--allow-tool", "munin-memory", "--allow-all-mcp-server-instructions")
    may_do_anything = ("--allow-all-tools",)

    def prepare(self):
        trusted = {"trustedFolders": [str(self.laptop.project)]}
        self.settings_file.with_name("config.json").write_text(json.dumps(trusted))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_API_KEY": "none",
            # It unpacks 230 MB there.
            "XDG_CACHE_HOME": str(PACKAGES / ".cache"),
            **self.provider(),
        }

    def provider(self):
        return {
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
        }

    @asynccontextmanager
    async def signing_in(self):
        """It signs in as it starts, and says nothing."""
        async with self.terminal("--screen-reader") as terminal:
            yield terminal
            # It saves the tokens twice.
            await until(lambda: len(list(self.settings_file.parent.glob("*/*.tokens.json"))) == 2)
        # It asks the model while it is still renewing a token, and itself refuses any call that
        # comes before that is done. No real model is so quick.
        self.model.seconds_to_begin = 3

    def tool_name(self, tool):
        return f"munin-memory-{tool}"

    def create(self, file, text):
        return [Call("create", {"path": str(file), "file_text": text})]

    def edit(self, file, old, new):
        return [Call("edit", {"path": str(file), "old_str": old, "new_str": new})]

    def shell(self, command):
        return [Call("bash", {"command": command, "description": "Run it"})]

    def delegate(self, task, calls):
        agent = {"agent_type": "general-purpose", "name": "helper", "mode": "sync"}
        return [Call("task", {**agent, "description": "Help", "prompt": task}), *calls, None]


class CopilotWithPatches(Patching, Copilot):
    def provider(self):
        return {
            "COPILOT_MODEL": "gpt-5.4",
            "COPILOT_PROVIDER_TYPE": "openai",
            "COPILOT_PROVIDER_WIRE_API": "responses",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
        }

    def apply(self, patch):
        return Call("apply_patch", patch)


APPS = (ClaudeCode, Codex, Gemini, Copilot)
