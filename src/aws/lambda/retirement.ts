// The dates that AWS has announced, from which it refuses to create and to update functions. It has often moved them.

const RETIRING = [
  {
    creation: "2027-02-01",
    updates: "2027-03-03",
    runtimes: [
      ...["nodejs16.x", "nodejs18.x", "nodejs20.x", "python3.8", "python3.9", "python3.10"],
      ...["dotnet6", "dotnet8", "ruby3.2", "provided.al2"],
    ],
  },
  { creation: "2024-02-08", updates: "2027-03-03", runtimes: ["java8", "go1.x", "provided"] },
  { creation: "2024-01-09", updates: "2027-03-03", runtimes: ["nodejs14.x", "python3.7", "ruby2.7"] },
];

/** Undefined for a runtime that AWS still supports. */
export function describeRetirement(runtime: string): string | undefined {
  const dates = RETIRING.find(({ runtimes }) => runtimes.includes(runtime));
  return (
    dates && `AWS refuses to create functions with it from ${dates.creation}, and to update them from ${dates.updates}`
  );
}
