// Arithmetic that gives the same bits on every machine, and the same as the Go package client/fixed.
// Every step stays below 2^53, where a JavaScript number is exact.
export * from "./num.js";
export { Rand } from "./rand.js";
export { atan2, cos, sin } from "./trig.js";
export { Vec } from "./vec.js";
