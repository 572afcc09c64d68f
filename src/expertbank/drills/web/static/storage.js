// The browser's storage, which can be full or switched off.

const PREFIX = "expertbank:v1:";

function shelf(storage) {
  return {
    recall(key) {
      try {
        return JSON.parse(storage().getItem(PREFIX + key));
      } catch {
        return null;
      }
    },
    /** Null forgets the key. Gives whether that worked. */
    remember(key, value) {
      try {
        if (value === null) storage().removeItem(PREFIX + key);
        else storage().setItem(PREFIX + key, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
    keys(start) {
      try {
        return Object.keys(storage()).filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length));
      } catch {
        return [];
      }
    },
  };
}

export const browser = shelf(() => localStorage);
export const tab = shelf(() => sessionStorage);

export const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";

/** Not randomUUID, which a page that is served over plain HTTP lacks. */
export function newId() {
  return crypto.getRandomValues(new Uint32Array(3)).join("-");
}

export function shortTime(moment) {
  return new Date(moment).toLocaleString([], { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
}
