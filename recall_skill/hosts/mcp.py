"""An MCP server on stdio, with the `recall` tool and one for the counter."""

import asyncio
from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version
from typing import Any

import orjson
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from counter.report import MAX_DAYS, read_report
from recall_skill.hosts import tool
from recall_skill.hosts.environment import current_caller
from tiers.rails.errors import RecallError
from tiers.reader import Reader

_STATS = {
    "name": "recall_stats",
    "description": "How often memory was read, by whom, and which tiers answered.",
    "parameters": {
        "type": "object",
        "properties": {
            "days": {
                "type": "integer",
                "minimum": 1,
                "maximum": MAX_DAYS,
                "default": 7,
                "description": "The trailing window.",
            }
        },
    },
}


def serve(reader: Reader) -> None:
    """On the SDK's low-level server, which takes a schema as it stands: the one that Hermes gets."""

    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool.SCHEMA), _described(_STATS)])

    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = await asyncio.to_thread(_call, reader, request.name, request.arguments or {}), False
        except RecallError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def run() -> None:
        server = Server("recall", version=version("recall-skill"), on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    asyncio.run(run())


def _described(schema: Mapping[str, Any]) -> types.Tool:
    read_only = types.ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)
    return types.Tool(
        name=schema["name"], description=schema["description"], input_schema=schema["parameters"], annotations=read_only
    )


def _call(reader: Reader, name: str, arguments: Mapping[str, Any]) -> str:
    if name == tool.NAME:
        return tool.call(reader, current_caller(), arguments)
    if name != _STATS["name"]:
        raise RecallError(f"no tool {name[:80]!r}; the tools are {tool.NAME} and {_STATS['name']}")
    days = 7 if arguments.get("days") is None else arguments["days"]
    if type(days) is not int or not 1 <= days <= MAX_DAYS:
        raise RecallError(f"days must be a whole number from 1 to {MAX_DAYS}")
    return orjson.dumps(read_report(reader.home.path, days, datetime.now()).to_dict()).decode()
