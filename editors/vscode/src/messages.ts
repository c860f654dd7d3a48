/** Notifications make a link of `[text](target)`, whose target may be a command. This keeps such text as text. */
export function plain(text: string): string {
  return text.replaceAll("](", "] (");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
