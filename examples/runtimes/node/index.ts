export async function handler(event: { name: string }): Promise<{ message: string }> {
  return { message: `Hello, ${event.name}` };
}
