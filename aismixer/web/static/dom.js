// Changes the page in place, so that a refresh disturbs neither the selected text nor the focus.
// Names and reasons come from the network. They reach the page only through here, as text.

export const find = (selector, within = document) => within.querySelector(selector);

/** Set an element's text. Text in which the reader's selection starts or ends is left alone. */
export function setText(element, value) {
  const text = String(value ?? "");
  const node = element.firstChild;
  if (!node) element.append(text);
  else if (node.data !== text && !holdsEndOfSelection(node)) node.data = text;
}

// Asking the browser for its selection makes it lay out the page, so it is not asked at each change.
let selected = null;
document.addEventListener("selectionchange", () => {
  selected = getSelection().rangeCount ? getSelection().getRangeAt(0) : null;
});

function holdsEndOfSelection(node) {
  return (
    selected?.collapsed === false && [selected.startContainer, selected.endContainer].includes(node)
  );
}

function isInUse(element) {
  const isSelected = selected?.collapsed === false && selected.intersectsNode(element);
  return isSelected || element.contains(document.activeElement);
}

/** Set the text of several elements, each of which is found by its class. */
export function fill(parent, texts) {
  for (const [name, text] of Object.entries(texts)) setText(find(`.${name}`, parent), text);
}

/** Set an attribute, or remove it if the value is null or undefined. */
export function setAttribute(element, name, value) {
  if (value == null) element.removeAttribute(name);
  else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
}

export function setVisible(element, isVisible) {
  element.toggleAttribute("hidden", !isVisible);
}

/** An `a` element with no `href` is plain text. */
export function setLink(element, text, href) {
  setText(element, text);
  setAttribute(element, "href", href);
}

const childrenByKey = new WeakMap();

/**
 * Give `parent` one copy of a template for each item, in order, and call `update(child, item)`.
 * An item keeps its child for as long as its `keyField`, a name or an index, stays the same.
 */
export function setList(parent, templateId, items, keyField, update) {
  const template = document.getElementById(templateId).content.firstElementChild;
  const earlier = childrenByKey.get(parent) ?? new Map();
  const children = new Map();
  for (const item of items) {
    let key = item[keyField];
    while (children.has(key)) key += "+"; // Two destinations with no id can share a name.
    children.set(key, earlier.get(key) ?? template.cloneNode(true));
    update(children.get(key), item);
  }
  for (const [key, child] of earlier) if (!children.has(key)) child.remove();
  childrenByKey.set(parent, children);
  arrange(parent, children.values());
}

/** A child that is moved loses its focus and selection, so the others move around one in use. */
function arrange(parent, children) {
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || (child.parentNode && isInUse(child))) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** Set advice, in which commands are between backticks. They become its even children. */
export function setAdvice(element, text) {
  const phrases = text ? [...text.split("`").entries()] : [];
  setList(element, "phrase", phrases, 0, (span, [, phrase]) => setText(span, phrase));
}

/** Fill a `dl` from `[label, value, href]` entries. Those with no value are left out. */
export function setFacts(list, facts) {
  const known = facts.filter(([, value]) => value != null && value !== "");
  setList(list, "fact", known, 0, (fact, [label, value, href]) => {
    setText(find("dt", fact), label);
    setLink(find("a", fact), value, href);
  });
}

/** Fill a `select` from `[value, label]` entries. */
export function setOptions(select, options, chosen) {
  setList(select, "option", options, 0, (option, [value, label]) => {
    setAttribute(option, "value", value);
    setText(option, label);
  });
  if (select.value !== chosen) select.value = chosen;
}
