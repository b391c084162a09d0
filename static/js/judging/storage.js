// Non-essential state in Web Storage. Errors are ignored, because storage may be disabled.

/** Return { get, set } for a JSON value in `storageName` ("localStorage" or "sessionStorage"). */
export function createStoredValue(storageName, name, defaultValue) {
  const key = `poolhouse.judging.1.${name}`;
  return {
    get() {
      try {
        return JSON.parse(window[storageName].getItem(key)) ?? defaultValue;
      } catch {
        return defaultValue;
      }
    },
    set(value) {
      try {
        window[storageName].setItem(key, JSON.stringify(value));
      } catch {
        // Storage is disabled or full, so the value is lost on reload.
      }
    },
  };
}
