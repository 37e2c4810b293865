import Foundation

/// Every workload, in the order of the table. An area is one file under `Workloads`.
let workloads: [Workload] =
  Workload.mapping + Workload.store + Workload.queries + Workload.http + Workload.wholePath + Workload.resources
let gauges: [Gauge] = Gauge.server + Gauge.memory + Gauge.growth

do {
  if try await ChildProcess.play(CommandLine.arguments.dropFirst()) { exit(0) }
  let settings = try Settings(arguments: CommandLine.arguments.dropFirst())
  let chosen = workloads.filter { settings.selects($0.name) }
  let chosenGauges = gauges.filter { settings.selects($0.name) }
  guard !chosen.isEmpty || !chosenGauges.isEmpty else {
    throw Failure(
      "No workload matches. There are:\n" + (workloads.map(\.name) + gauges.map(\.name)).joined(separator: "\n"))
  }
  var report = Report(settings)
  for workload in chosen { await report.add(workload) }
  if !chosenGauges.isEmpty { report.startGauges() }
  for gauge in chosenGauges { await report.add(gauge) }
  exit(try report.finish() ? 0 : 1)
} catch {
  FileHandle.standardError.write(Data("\(error)\n".utf8))
  exit(2)
}
