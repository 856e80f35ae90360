import type { Atlas, Server } from "./atlas.js";
import { type LaminaError, withCode } from "./errors.js";
import type { Link } from "./link.js";

/** How many servers are probed at once. */
export const maxProbes = 3;
/** Once one probe has ended, the others get as long again, and this much more. */
const graceMs = 50;
/** The least that a probe tells apart. Below it lies noise. */
const finestMs = 1;
const largePing = 8 << 10;
/** How much better a server must be to win for certain. Without it, all clients in one place would pile on the same server. */
const nearEqual = 0.25;

/** A server to try. */
export interface Candidate {
  address: string;
  /** Left by its probe. */
  link?: Link;
  /** Why it is not worth a try. */
  failure?: LaminaError;
}

/** Measures the ways to servers, and ranks them. */
export class Prober {
  constructor(
    private readonly atlas: Atlas,
    private readonly dial: (address: string) => Link,
  ) {}

  /** Probes the addresses together, and returns them best first. Only the best keeps its link. */
  async rank(addresses: string[]): Promise<Candidate[]> {
    if (addresses.length < 2) return addresses.map((address) => ({ address }));
    const began = performance.now();
    const unfinished = new Set<Link>();
    let cutOff: ReturnType<typeof setTimeout> | undefined;
    const assess = async (address: string): Promise<Candidate & { score: number }> => {
      try {
        const link = this.dial(address);
        unfinished.add(link);
        const { quality } = await this.#probe(link).finally(() => unfinished.delete(link));
        cutOff ??= setTimeout(() => unfinished.forEach((slow) => slow.close(withCode("SLOW", "outrun"))), performance.now() - began + graceMs);
        return { address, link, score: quality * (1 + nearEqual * Math.random()) };
      } catch (thrown) {
        const failure = withCode("CONNECTION_FAILED", thrown);
        const isThere = failure.code === "SLOW" || failure.code === "FRAME_TOO_LARGE";
        return isThere ? { address, score: 0 } : { address, failure, score: 0 };
      }
    };
    const ranked = (await Promise.all(addresses.map(assess))).sort((a, b) => b.score - a.score);
    clearTimeout(cutOff);
    for (const loser of ranked.slice(1)) {
      loser.link?.abandon();
      delete loser.link;
    }
    return ranked;
  }

  /** Probes every listed server, and returns them best first. */
  async survey(): Promise<Server[]> {
    const servers = this.atlas.list.map(({ id, addr, active, players, capacity }): Server => {
      return { id, address: addr, active, players, capacity, delayMs: 0, bandwidth: 0, quality: 0 };
    });
    const unprobed = servers.values();
    const work = async () => {
      for (const server of unprobed) {
        try {
          const link = this.dial(server.address);
          Object.assign(server, await this.#probe(link));
          link.abandon();
        } catch {
          // Its figures stay 0.
        }
      }
    };
    await Promise.all(Array.from({ length: maxProbes }, work));
    return servers.sort((a, b) => b.quality - a.quality);
  }

  async #probe(link: Link) {
    try {
      await link.greeted;
      const small = await link.ping(0);
      const large = await link.ping(largePing);
      // A difference that is small beside the round trip is jitter, not transfer.
      const transferMs = Math.max(large - small, small / 4, finestMs);
      return this.atlas.record(link.address, { delayMs: Math.max(small, finestMs), bandwidth: (2 * largePing) / 1000 / transferMs });
    } catch (thrown) {
      link.abandon();
      throw thrown;
    }
  }
}
