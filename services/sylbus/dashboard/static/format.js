// Numbers, times and links, as people read them.

/** Never rounds a doubt away: 99.7% is not 100%. */
export const percent = (share) => `${share < 1 ? Math.min(Math.round(share * 100), 99) : 100}%`;
export const number = (count) => count.toLocaleString();
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** The time of day, with the date unless it is today. */
export function when(unix) {
  const [date, today] = [new Date(unix * 1000), new Date()];
  const options = { hour: "numeric", minute: "2-digit" };
  if (date.toDateString() !== today.toDateString())
    Object.assign(options, { month: "short", day: "numeric" });
  if (date.getFullYear() !== today.getFullYear()) options.year = "numeric";
  return formatter(options).format(date);
}

export const hour = (unix) => formatter({ hour: "numeric" }).format(unix * 1000);

const formatters = new Map(); // making one takes a millisecond

function formatter(options) {
  const key = JSON.stringify(options);
  if (!formatters.has(key)) formatters.set(key, new Intl.DateTimeFormat([], options));
  return formatters.get(key);
}

/** An id can be used again, so a call is named by its id and its start. */
export const callName = (call) => ({ id: call.call, started_at: call.started_at });
export const callKey = (call) => `${call.started_at} ${call.call}`;

export function callLink(call, seconds) {
  return `/call?${new URLSearchParams(callName(call))}${seconds == null ? "" : `&t=${seconds}`}`;
}

export function speaker(call, channel) {
  const role = call.roles[channel];
  return role ? role[0].toUpperCase() + role.slice(1) : `Speaker ${channel + 1}`;
}

/** The source's labels, as [name, value], the usual ones first. */
export function labels(call) {
  const rank = ([name]) => (name === "agent" ? 0 : name === "queue" ? 1 : 2);
  const shown = Object.entries(call.metadata).filter(([name]) => name !== "recording_url");
  return shown.sort((a, b) => rank(a) - rank(b));
}

export const labelLine = (call) =>
  labels(call)
    .map(([, value]) => value)
    .join(" · ");
