// Translated messages, read from the page's <template data-words> elements, and a DOM helper.

export const isRightToLeft = document.dir === "rtl";
const pluralRules = new Intl.PluralRules(document.documentElement.lang);

// A message with plural forms has one element per CLDR category, named in `data-plural`.
const messages = new Map();
for (const template of document.querySelectorAll("template[data-words]")) {
  for (const { dataset, textContent } of template.content.children) {
    messages.set(`${dataset.word} ${dataset.plural ?? "other"}`, textContent.trim());
  }
}

// In right-to-left text, the parts of an id such as "LA01-2" would otherwise be reordered.
const isolateDirection = (value) => (isRightToLeft && typeof value === "string" ? `\u2068${value}\u2069` : value);

/** Return the message `name` with each {placeholder} replaced. `values.count` selects the plural form. */
export function translate(name, values = {}) {
  const message = messages.get(`${name} ${pluralRules.select(values.count)}`) ?? messages.get(`${name} other`);
  return message.replace(/\{(\w+)\}/g, (_, key) => isolateDirection(values[key]));
}

/** Return a new `tag` element. String `children` are appended as text. */
export function createElement(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}
