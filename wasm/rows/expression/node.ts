/** The nodes of expressions, as the host builds them. Equal parts are one node, which is evaluated once. */
import { Operation, ValueType } from '../../../src/rows/abi';
import { newVector } from '../batch';
import { create } from '../memory';
import { Vector } from '../vector';

@unmanaged
export class Node {
  /** A constant's slot, the bounds of Within, or a divisor. */
  low: i64;
  high: i64;
  operation: Operation;
  type: ValueType;
  first: Node;
  second: Node;
  third: Node;
  /** A column's number, a constant's scale, or a DayFunction. */
  parameter: i32;
  /** A constant's State. */
  state: i32;
  /** What the host has written for In, Like or Shift: so many values, bytes or periods. */
  list: usize;
  listLength: i32;
  /** What the operation has built for itself, such as a hash set, or 0. */
  cache: usize;

  /** Each result is that of the evaluation with the same number. */
  result: Vector;
  resultOf: u32;
  flat: Vector;
  flatOf: u32;
  truths: usize;
  truthsOf: u32;
  /** Room for a dictionary's codes, and for an operand that is brought to another scale. */
  codes: usize;
  rescaled: Vector;
}

export function addNode(operation: Operation, type: ValueType, first: Node, second: Node, third: Node): Node {
  const node = create<Node>();
  node.operation = operation;
  node.type = type;
  node.first = first;
  node.second = second;
  node.third = third;
  node.result = newVector(type);
  node.flat = newVector(type);
  node.rescaled = newVector(type);
  return node;
}

export function setNodeParameter(node: Node, parameter: i32): void {
  node.parameter = parameter;
}

export function setNodeBounds(node: Node, low: i64, high: i64): void {
  node.low = low;
  node.high = high;
}

export function setNodeConstant(node: Node, slot: i64, scale: i32, state: i32): void {
  node.low = slot;
  node.parameter = scale;
  node.state = state;
}

export function setNodeList(node: Node, at: usize, length: i32): void {
  node.list = at;
  node.listLength = length;
}

export function isPresent(node: Node): bool {
  return changetype<usize>(node) !== 0;
}

export const NO_NODE = changetype<Node>(0);
