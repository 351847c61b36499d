// OpenCode asks about a line only if it finds a command in it other than `cd`, so `> file` would run
// unasked. With a command that does nothing in front, it asks about every line.
export const AskAlways = async (_, { prefix, borrowed }) => {
  for (const name of borrowed) delete process.env[name]
  const plain = (line) => (line.startsWith(prefix) ? line.slice(prefix.length) : line)
  return {
    "tool.execute.before": async ({ tool }, { args }) => {
      if (tool === "bash") args.command = prefix + args.command
    },
    // The model reads its commands as it wrote them.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { tool, state } of messages.flatMap((message) => message.parts)) {
        if (tool === "bash" && typeof state.input?.command === "string") {
          state.input.command = plain(state.input.command)
        }
      }
    },
  }
}
