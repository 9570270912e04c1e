/**
 * Views describe elements and `patch` changes only what differs, so a refresh keeps focus, selection and
 * scrolling. A string can only become a text node or an attribute's value, never markup.
 */

type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>;

export interface View {
  tag: string;
  /** `key` ties a view to its element among siblings; `onNAME` handles an event. */
  attributes: Attributes;
  children: (View | string)[];
}

export type Content = View | string | false | null | undefined | Content[];

interface Shown {
  node: Element | Text;
  view: View | string;
}

const SVG = 'http://www.w3.org/2000/svg';
const shownIn = new WeakMap<Element, Map<string, Shown>>();

/** What is absent still holds its place, so that its siblings keep their elements when it appears. */
const flatten = (content: Content): (View | string)[] =>
  Array.isArray(content) ? content.flatMap(flatten) : [content || ''];

export const h = (tag: string, attributes: Attributes = {}, ...content: Content[]): View => ({
  tag,
  attributes,
  children: flatten(content),
});

function create(view: View | string, parent: Element): Element | Text {
  if (typeof view === 'string') return document.createTextNode('');
  return view.tag === 'svg' || parent.namespaceURI === SVG
    ? document.createElementNS(SVG, view.tag)
    : document.createElement(view.tag);
}

function update(node: Element | Text, view: View | string, before: View | string | undefined): void {
  if (view === before) return;
  if (typeof view === 'string' || node instanceof Text) {
    node.textContent = String(view);
    return;
  }
  // Children first: a select takes its value from among them.
  patch(node, view.children);
  const old = typeof before === 'object' ? before.attributes : {};
  for (const name in { ...old, ...view.attributes }) {
    const value = view.attributes[name];
    if (name === 'key' || value === old[name]) continue;
    if (name === 'value' || typeof value === 'function') Reflect.set(node, name, value);
    else if (value === undefined || value === null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, String(value));
  }
}

export function patch(parent: Element, views: (View | string)[]): void {
  const old = shownIn.get(parent);
  const shown = new Map<string, Shown>();
  views.forEach((view, index) => {
    if (view === '') return;
    let key = typeof view === 'string' ? `${index}` : `${view.tag} ${view.attributes.key ?? index}`;
    if (shown.has(key)) key += ` ${index}`;
    const before = old?.get(key);
    const node = before?.node ?? create(view, parent);
    update(node, view, before?.view);
    shown.set(key, { node, view });
  });
  // Removing first leaves the survivors in place; moving an element would drop its focus.
  for (const [key, { node }] of old ?? []) if (!shown.has(key)) node.remove();
  let next = parent.firstChild;
  for (const { node } of shown.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  shownIn.set(parent, shown);
}
