# Perl's training: format its own manual, index it, and do long arithmetic.
# Copyright (C) 2026 The afdo-tools authors.  See the file COPYING3.

use strict;
use Math::BigInt::Calc;
use Pod::Simple::HTML;
use Text::Wrap;

sub format_page {
    my $parser = Pod::Simple::HTML->new;
    $parser->bare_output(1);
    $parser->output_string(\my $html);
    $parser->parse_file(shift);
    return $html;
}

sub word_index {
    my %count;
    $count{lc $_}++ for shift =~ /\b([A-Za-z]{3,})\b/g;
    my @words = sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
    return wrap('', '  ', map { sprintf '%s:%d', $_, $count{$_} } @words);
}

for my $page (@ARGV) {
    my $html = format_page("package/pod/$page.pod");
    my $library = 'Math::BigInt::Calc';
    my $digits = $library->_str($library->_fac($library->_new(500)));
    print join(' ', map { unpack '%32C*', $_ } $html, word_index($html),
               $digits), "\n";
}
