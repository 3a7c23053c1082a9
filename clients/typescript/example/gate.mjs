// Runs Vitest, and asks the gate about its results. It exits 0 only if the candidate is eligible.
import { readFileSync } from "node:fs";
import { connect, isEligible } from "releasegate";
import { startVitest } from "vitest/node";

const vitest = await startVitest("test", [], { watch: false });
const modules = vitest.state.getTestModules();
const measurements = modules.flatMap((module) =>
  [...module.children.allTests()].flatMap((test) => {
    const { state } = test.result();
    const { duration, retryCount = 0 } = test.diagnostic() ?? {};
    const retried = Array.from({ length: retryCount }, () => ({ id: test.fullName, passed: false }));
    const verdict = state === "passed" || state === "failed" ? { passed: state === "passed" } : { problem: state };
    return [...retried, { id: test.fullName, ms: duration, ...verdict }];
  }),
);

const gate = connect({ url: process.env.GATE_URL, token: process.env.GATE_TOKEN });
const answer = await gate.evaluate({
  service: "shop",
  candidate: { digest: process.argv[2] },
  required: readFileSync("required.txt", "utf8").split("\n").filter(Boolean),
  measurements,
  exitCode: Number(process.exitCode ?? 0),
});
console.log(answer.decision, ...answer.reasons.map((reason) => `${reason.code} ${reason.caseId}`));
process.exit(isEligible(answer) ? 0 : 1);
