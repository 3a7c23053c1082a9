// A real OpenID provider, whose sign-in page asks only for a name. Arguments: the library, its port, the gate's URL.
import { createServer } from "node:http";

const [library, port, gate] = process.argv.slice(2);
const { default: Provider } = await import(library);
const others = Array.from({ length: 200 }, (_, n) => `a-department-with-a-long-name-${n}`);
const groups = { ana: [...others, "approvers"], ben: ["approvers"], olga: ["on-call"] };
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "gate", client_secret: "a secret", redirect_uris: [`${gate}/signed-in`] }],
  claims: { openid: ["sub"], groups: ["groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, groups: groups[sub] ?? [] }) }),
});
const answer = provider.callback();

createServer(async (request, response) => {
  const url = new URL(request.url, provider.issuer);
  if (!url.pathname.startsWith("/interaction/")) return answer(request, response);
  const accountId = url.searchParams.get("login");
  if (!accountId) return response.setHeader("Content-Type", "text/html").end('<form><input name="login"></form>');
  const grant = new provider.Grant({ accountId, clientId: "gate" });
  grant.addOIDCScope("openid groups");
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}).listen(port, "127.0.0.1");
