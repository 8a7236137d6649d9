// Makes and updates elements. A string only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
}

// Takes a tag with its classes, as in "div.card.bad". The attributes may be left out.
function maker(create) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    return fill(create(tag), { class: classes.join(" ") || null, ...attributes }, children);
  };
}

export const html = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) {
    old.replaceWith(fresh);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    for (const name of old.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    show(old, ...fresh.childNodes);
  }
}

// Changes only what differs, so that a refresh keeps the focus, the selection and what is unfolded.
export function show(parent, ...children) {
  const old = [...parent.childNodes];
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  fresh.forEach((node, i) => (i < old.length ? patch(old[i], node) : parent.append(node)));
  old.slice(fresh.length).forEach((node) => node.remove());
}
