using System.Collections.Immutable;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.Diagnostics;
using Microsoft.CodeAnalysis.Operations;

namespace NDForge.Analyzers;

/// <summary>Refuses an <c>op=</c> that would replace an array instead of writing into it.</summary>
/// <remarks>
/// C# calls NDArray's in-place operators only from version 14 on, and only on a variable. Anywhere
/// else it reads <c>x += y</c> as <c>x = x + y</c>, and an optimizer is left with the old array.
/// </remarks>
[DiagnosticAnalyzer(LanguageNames.CSharp)]
public sealed class RebindingAnalyzer : DiagnosticAnalyzer
{
    private static readonly DiagnosticDescriptor s_rule = new(
        "NDF0001",
        "A compound assignment must write into the array",
        "This would replace '{0}' with a new array, since C# writes in place only into a variable, "
            + "and only from version 14 on. To write in place, call the op with "
            + "'destination: {0}'. To replace the array, assign it with '='.",
        "Usage",
        DiagnosticSeverity.Error,
        isEnabledByDefault: true);

    public override ImmutableArray<DiagnosticDescriptor> SupportedDiagnostics => [s_rule];

    public override void Initialize(AnalysisContext context)
    {
        // Razor pages, for one, reach the compiler as generated code.
        context.ConfigureGeneratedCodeAnalysis(
            GeneratedCodeAnalysisFlags.Analyze | GeneratedCodeAnalysisFlags.ReportDiagnostics);
        context.EnableConcurrentExecution();
        context.RegisterCompilationStartAction(start =>
        {
            if (start.Compilation.GetTypeByMetadataName("NDForge.NDArray") is { } array)
            {
                start.RegisterOperationAction(
                    found => Check(found, array),
                    OperationKind.CompoundAssignment,
                    OperationKind.Increment,
                    OperationKind.Decrement);
            }
        });
    }

    private static void Check(OperationAnalysisContext context, INamedTypeSymbol array)
    {
        (IOperation target, IMethodSymbol? method) = context.Operation switch
        {
            ICompoundAssignmentOperation compound => (compound.Target, compound.OperatorMethod),
            IIncrementOrDecrementOperation step => (step.Target, step.OperatorMethod),
            _ => (context.Operation, null),
        };

        // With a dynamic operand, the operator is chosen at run time, and is never in place.
        bool makesArray = method is null
            ? IsArray(target.Type) && context.Operation is ICompoundAssignmentOperation
            {
                Value.Type.TypeKind: TypeKind.Dynamic,
            }
            : method.IsStatic && IsArray(method.ReturnType);

        // The array's own indexer copies what is assigned to it into the elements.
        bool setsElements = target is IPropertyReferenceOperation { Property.IsIndexer: true } part
            && IsArray(part.Property.ContainingType);

        if (makesArray && !setsElements)
        {
            context.ReportDiagnostic(
                Diagnostic.Create(s_rule, context.Operation.Syntax.GetLocation(), target.Syntax));
        }

        bool IsArray(ITypeSymbol? type) => SymbolEqualityComparer.Default.Equals(type, array);
    }
}
