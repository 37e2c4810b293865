import Foundation

/// Every workload, in the order of the table. An area is one file under `Workloads`.
let workloads: [Workload] = Workload.mapping

do {
  let settings = try Settings(arguments: CommandLine.arguments.dropFirst())
  let chosen = workloads.filter { settings.selects($0.name) }
  guard !chosen.isEmpty else {
    throw Failure("No workload matches. There are:\n" + workloads.map(\.name).joined(separator: "\n"))
  }
  var report = Report(settings)
  for workload in chosen { await report.add(workload) }
  exit(report.finish() ? 0 : 1)
} catch {
  FileHandle.standardError.write(Data("\(error)\n".utf8))
  exit(2)
}
