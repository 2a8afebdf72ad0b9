// The page's own elements. The program's names reach them only through here, so they stay text.

import { shorten } from "./format.js";

/** The characters of a name, and of a sentence, that are shown before it is asked for whole. */
export const NAME_LENGTH = 48;
export const SENTENCE_LENGTH = 320;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {HTMLElement} parent
 * @param {K} tag
 */
export function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

/**
 * @param {string} id of a button
 * @param {() => void} act
 */
export function onClick(id, act) {
  find(id, HTMLButtonElement).addEventListener("click", act);
}

/**
 * Adds text. If it is longer than `limit`, it is shortened, and has a button that shows it whole.
 * @param {HTMLElement} parent
 * @param {string} text
 * @param {number} limit
 */
export function addShortened(parent, text, limit) {
  if (text.length <= limit) return parent.append(text);
  const [shown, button] = [add(parent, "span"), add(parent, "button", "", "whole")];
  const show = (/** @type {boolean} */ isWhole) => {
    shown.textContent = isWhole ? text : shorten(text, limit);
    shown.className = isWhole ? "long" : "";
    button.textContent = isWhole ? "less" : "more";
    button.ariaExpanded = String(isWhole);
  };
  shown.title = text;
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    show(button.ariaExpanded === "false");
  });
  show(false);
}

/**
 * Adds sentences in which code is between backticks.
 * @param {HTMLElement} parent
 * @param {string} text
 */
export function addWithCode(parent, text) {
  text.split(/`([^`]+)`/).forEach((part, index) => {
    addShortened(index % 2 ? add(parent, "code") : parent, part, index % 2 ? SENTENCE_LENGTH / 2 : SENTENCE_LENGTH);
  });
}
