// stepin's plugin for opencode. It runs the hook, and does what that answers.

let hasLoaded = false

export default async function ({ client, directory }, { hook, gates, variables }) {
  const calls = new Map() // Those that have not ended.
  const prompts = new Map() // Those that wait for the person.
  const busy = new Set()
  const subagents = new Set()
  let failure, lastStatus
  let queue = Promise.resolve()

  // Gives null if the hook fails.
  async function run(message) {
    try {
      const stdin = new Blob([JSON.stringify({ directory, ...message })])
      const child = Bun.spawn(hook, { stdin, stderr: "ignore" })
      const reply = await new Response(child.stdout).json()
      return (await child.exited) === 0 ? reply : null
    } catch {
      return null
    }
  }

  // opencode does not wait for a handler of events, so only this keeps them in order.
  const tell = (message) => (queue = queue.then(() => run(message)))

  function tellStatus() {
    const waits_for = prompts.values().next().value?.kind
    const status = { event: "status", is_busy: busy.size > 0, waits_for, failure }
    if (!Bun.deepEquals(status, lastStatus)) tell((lastStatus = status))
  }

  const keyOf = ({ sessionID, callID }) => `${sessionID} ${callID}`

  function end(source, message) {
    const call = calls.get(keyOf(source))
    calls.delete(keyOf(source))
    return call && tell({ id: call.id, ...message })
  }

  async function onPermission({ id, sessionID, tool }) {
    const path = { id: sessionID, permissionID: id }
    const allow = () => client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } })
    if (calls.get(keyOf({ sessionID, ...tool }))?.isAllowed) return allow()

    const prompt = { sessionID }
    prompts.set(id, prompt)
    // Its own `--auto` answers within this time, and then nobody is wanted.
    await Bun.sleep(150)
    if (!prompts.has(id)) return
    prompt.kind = "permission"
    lastStatus = undefined
    if ((await tell({ event: "permission" }))?.allow) await allow()
  }

  function onEvent(type, about) {
    const { id, sessionID, requestID, part, status, error } = about
    switch (type) {
      case "message.part.updated":
        if (part.state?.status !== "error") return
        return end(part, { event: "failed", error: part.state.error.slice(0, 99).toWellFormed() })
      case "permission.asked":
        return onPermission(about)
      case "question.asked":
        prompts.set(id, { sessionID, kind: "question" })
        return tellStatus()
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return prompts.delete(requestID) && tellStatus()
      case "session.error":
        if (!sessionID || subagents.has(sessionID)) return
        failure = error?.name
        return tellStatus()
      case "session.status":
        if (status.type === "idle") {
          busy.delete(sessionID)
          prompts.forEach((it, id) => it.sessionID === sessionID && prompts.delete(id))
        } else {
          busy.add(sessionID)
          failure = undefined
        }
        return tellStatus()
    }
  }

  await tell({ event: hasLoaded ? "reloaded" : "loaded" })
  hasLoaded = true

  return {
    event: async ({ event }) => onEvent(event.type, event.properties),

    dispose: () => tell({ event: "closed" }),

    "shell.env": async (_, { env }) => Object.assign(env, { ...variables, ...env }),

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await client.session.get({ path: { id: sessionID } })
      if (session.data?.parentID) return subagents.add(sessionID)
      failure = lastStatus = undefined
      const text = (await tell({ event: "prompt", session: sessionID }))?.context
      // Parts are sorted by their ids.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}0`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    async "tool.execute.before"(source, { args }) {
      // Some providers give each reply's calls the same ids.
      const call = { id: crypto.randomUUID() }
      const subagent = subagents.has(source.sessionID) ? source.sessionID : undefined
      calls.set(keyOf(source), call)
      // A decision can take long, and must not hold up the events behind it.
      await queue
      const reply = await run({ event: "before", id: call.id, subagent, tool: source.tool, input: args })
      if (reply?.block) throw new Error(reply.block)
      if (gates && !reply) throw new Error("stepin: blocked. Its hook failed, so this call did not run.")
      call.isAllowed = reply?.allow
    },

    async "tool.execute.after"(source, result) {
      const text = (await end(source, { event: "after", tool: source.tool, exit: result?.metadata?.exit }))?.context
      if (!text) return
      if (Array.isArray(result?.content)) result.content.push({ type: "text", text })
      else if (result) result.output += `\n\n${text}`
    },
  }
}
