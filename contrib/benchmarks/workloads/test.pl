# Perl's test: take Perl sources apart, and store and reload what was found.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

use strict;
use Text::Balanced qw(extract_codeblock);
use Text::ParseWords qw(shellwords);
use Text::Tabs qw(expand unexpand);

sub subroutines {
    my ($text) = @_;
    my %found;
    while ($text =~ /^sub (\w+)\s*(\{.*?^\})/msg) {
        my ($name, $rest) = ($1, $2);
        my $body = (extract_codeblock($rest))[0] // next;
        my @lines = unexpand(expand(split /\n/, $body));
        $found{$name} = {lines => scalar @lines,
                         words => [map { shellwords($_) } @lines]};
    }
    return \%found;
}

sub source_of {
    my ($value) = @_;
    return '[' . join(',', map { source_of($_) } @$value) . ']'
        if ref $value eq 'ARRAY';
    return '{' . join(',', map { "'$_'=>" . source_of($value->{$_}) }
                           sort keys %$value) . '}'
        if ref $value;
    return "'" . $value =~ s/([\\'])/\\$1/gr . "'";
}

for my $name (@ARGV) {
    open my $file, '<', "package/lib/$name" or die "$name: $!";
    my $stored = source_of(subroutines(join '', <$file>));
    source_of(eval "+$stored") eq $stored or die "$name: $@";
    print length $stored, ' ', unpack('%32C*', $stored), "\n";
}
