// The browser's storage, which can be full or switched off.

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`expertbank:v1:${key}`));
  } catch {
    return null;
  }
}

/** Null forgets the key. Gives whether that worked. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`expertbank:v1:${key}`);
    else localStorage.setItem(`expertbank:v1:${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
