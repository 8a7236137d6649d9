// Numbers and times, as people read them.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (number) => whole.format(number);
export const briefCount = (number) => compact.format(number);
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export function bytes(amount) {
  const units = ["bytes", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; amount >= 1024 && unit + 1 < units.length; unit++) amount /= 1024;
  return `${amount.toFixed(unit > 0 ? 1 : 0)} ${units[unit]}`;
}

export function duration(ms) {
  const [size, unit] = ms >= 7200e3 ? [3600e3, "h"] : ms >= 120e3 ? [60e3, "min"] : ms >= 1e3 ? [1e3, "s"] : [1, "ms"];
  return `${Number((ms / size).toFixed(1))} ${unit}`;
}

export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock(time) : `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })}, ${clock(time)}`;
}
