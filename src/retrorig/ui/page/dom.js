// Building the page. Text only ever goes in as text, never as markup.

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [_kind] The element's class, for the type checker.
 */
export function find(id, _kind) {
  return /** @type {T} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Show these children in an element, which is hidden if there are none.
 * @param {HTMLElement} element
 * @param {(Node | string | null | undefined)[]} children
 */
export function show(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => child || []));
  element.hidden = !element.hasChildNodes();
}

/**
 * Offer [value, text] pairs, and keep the choice if it is among them. With none, hide the label.
 * @param {HTMLSelectElement} select
 * @param {(string | string[])[]} choices
 */
export function offer(select, choices) {
  const chosen = select.value;
  const pairs = choices.map((choice) => typeof choice === "string" ? [choice, choice] : choice);
  select.replaceChildren(...pairs.map(([value, text]) => new Option(text, value)));
  if (pairs.some(([value]) => value === chosen)) select.value = chosen;
  (select.closest("label") ?? select).hidden = !pairs.length;
  return select.value;
}

/** @param {string[][]} rows The first holds the headings. */
export function table(rows) {
  const cells = rows.map((row, index) => row.map((text) => make(index ? "td" : "th", {}, text)));
  return make("table", {}, ...cells.map((row) => make("tr", {}, ...row)));
}

/** @param {Record<string, string>} values Those that are empty are left out. */
export function figures(values) {
  return Object.entries(values).filter(([, value]) => value).map(([name, value]) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, value))
  );
}

/**
 * @param {string} lead
 * @param {string | null | undefined} command
 */
export function commandLine(lead, command) {
  return command ? make("p", {}, `${lead} `, make("code", {}, command)) : "";
}

/**
 * @param {string} kind good, bad or nothing.
 * @param {(Node | string)[]} children
 */
export function notice(kind, ...children) {
  return make("div", { className: `notice ${kind}` }, ...children);
}

/** @param {number} count */
export function oneTo(count) {
  return Array.from({ length: count }, (_, index) => String(index + 1));
}
